// Areas on the Earth. In each, a point on the edge is outside, as in Qdrant.

export interface GeoPoint {
  lat: number;
  lon: number;
}

export type Area =
  | { center: GeoPoint; radius: number }
  | { topLeft: GeoPoint; bottomRight: GeoPoint }
  | { polygon: GeoPoint[]; holes: GeoPoint[][] };

const MEAN_EARTH_RADIUS_METRES = 6_371_008.8;
const RADIANS_PER_DEGREE = Math.PI / 180;

/** Along a great circle, by the haversine formula. */
function metresBetween(from: GeoPoint, to: GeoPoint): number {
  const haversine = (degrees: number): number => Math.sin((degrees * RADIANS_PER_DEGREE) / 2) ** 2;
  const narrowing = Math.cos(from.lat * RADIANS_PER_DEGREE) * Math.cos(to.lat * RADIANS_PER_DEGREE);
  const ofAngle = haversine(to.lat - from.lat) + narrowing * haversine(to.lon - from.lon);
  return 2 * MEAN_EARTH_RADIUS_METRES * Math.asin(Math.sqrt(Math.min(1, ofAngle)));
}

function isInBox(topLeft: GeoPoint, bottomRight: GeoPoint, { lat, lon }: GeoPoint): boolean {
  const [isEastOfLeft, isWestOfRight] = [lon > topLeft.lon, lon < bottomRight.lon];
  const crossesDateLine = topLeft.lon > bottomRight.lon;
  const isBetween = crossesDateLine ? isEastOfLeft || isWestOfRight : isEastOfLeft && isWestOfRight;
  return isBetween && lat < topLeft.lat && lat > bottomRight.lat;
}

/** Counts the sides that a ray to the east crosses. Sides are straight on a flat map of latitude and longitude. */
function placeIn(ring: GeoPoint[], { lat, lon }: GeoPoint): 'inside' | 'edge' | 'outside' {
  let isInside = false;
  let from = ring[ring.length - 1];
  for (const to of ring) {
    const turn = (to.lon - from.lon) * (lat - from.lat) - (to.lat - from.lat) * (lon - from.lon);
    if (turn === 0 && (lon - from.lon) * (lon - to.lon) <= 0 && (lat - from.lat) * (lat - to.lat) <= 0) return 'edge';
    if (from.lat > lat !== to.lat > lat && turn > 0 === to.lat > from.lat) isInside = !isInside;
    from = to;
  }
  return isInside ? 'inside' : 'outside';
}

export function isWithin(area: Area, point: GeoPoint): boolean {
  if ('center' in area) return metresBetween(area.center, point) < area.radius;
  if ('topLeft' in area) return isInBox(area.topLeft, area.bottomRight, point);
  return placeIn(area.polygon, point) === 'inside' && area.holes.every((hole) => placeIn(hole, point) === 'outside');
}
