/**
 * Qdrant's conditions on places, as the library's `$geoWithin`.
 */

import { invalidBody, malformed } from '../refusal.js';
import { type Condition, listOf, objectOf, type Reading, refuseOtherKeys } from './conditions.js';

export const geoTests = ['geo_bounding_box', 'geo_radius', 'geo_polygon'];

interface Place {
  lat: number;
  lon: number;
}

function readPlace(value: unknown): Place {
  const { lat, lon } = objectOf(value, 'a place');
  if (typeof lat !== 'number' || typeof lon !== 'number') throw malformed('a place takes the numbers `lat` and `lon`.');
  if (Math.abs(lat) > 90 || Math.abs(lon) > 180)
    throw malformed('a place has a `lat` within ±90 and a `lon` within ±180.');
  return { lat, lon };
}

function readRing(value: unknown, reading: Reading): Place[] {
  const ring = listOf(objectOf(value, "a polygon's line").points, 'points', reading).map(readPlace);
  const [first, last] = [ring[0], ring[ring.length - 1]];
  if (ring.length >= 4 && first.lat === last.lat && first.lon === last.lon) return ring;
  throw invalidBody("a polygon's line takes four or more points, and ends where it begins.");
}

export function readArea(test: string, area: Condition, reading: Reading): object {
  if (test === 'geo_radius') {
    refuseOtherKeys(area, ['center', 'radius'], '`geo_radius`');
    return { center: readPlace(area.center), radius: area.radius };
  }
  if (test === 'geo_bounding_box') {
    refuseOtherKeys(area, ['top_left', 'bottom_right'], '`geo_bounding_box`');
    return { topLeft: readPlace(area.top_left), bottomRight: readPlace(area.bottom_right) };
  }
  refuseOtherKeys(area, ['exterior', 'interiors'], '`geo_polygon`');
  const holes = listOf(area.interiors ?? [], 'interiors', reading).map((ring) => readRing(ring, reading));
  return { polygon: readRing(area.exterior, reading), holes };
}
