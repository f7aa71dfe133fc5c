// A binary heap with the worst entry on top.
#include <math.h>

#include "cells.h"

static inline bool is_worse(double score, uint32_t item, double other_score, uint32_t other_item) {
  return (score > other_score) | ((score == other_score) & (item > other_item));
}

static void replace_worst(shortlist *list, size_t size, uint32_t item, double score) {
  uint32_t *items = list->items;
  double *scores = list->scores;
  size_t at = 0;
  for (size_t child = 1; child < size; child = 2 * at + 1) {
    if (child + 1 < size) child += is_worse(scores[child + 1], items[child + 1], scores[child], items[child]);
    if (!is_worse(scores[child], items[child], score, item)) break;
    items[at] = items[child];
    scores[at] = scores[child];
    at = child;
  }
  items[at] = item;
  scores[at] = score;
}

static void push(shortlist *list, uint32_t item, double score) {
  size_t at = list->size++;
  while (at > 0) {
    size_t parent = (at - 1) / 2;
    if (!is_worse(score, item, list->scores[parent], list->items[parent])) break;
    list->items[at] = list->items[parent];
    list->scores[at] = list->scores[parent];
    at = parent;
  }
  list->items[at] = item;
  list->scores[at] = score;
}

shortlist open_shortlist(uint32_t *items, double *scores, size_t held, size_t capacity) {
  shortlist list = {items, scores, 0, capacity, INFINITY};
  for (size_t index = 0; index < held; index++) offer_to_shortlist(&list, items[index], scores[index]);
  return list;
}

void offer_to_shortlist(shortlist *list, uint32_t item, double score) {
  if (list->size < list->capacity) push(list, item, score);
  else if (is_worse(list->scores[0], list->items[0], score, item)) replace_worst(list, list->size, item, score);
  if (list->size == list->capacity) list->bound = list->scores[0];
}

size_t close_shortlist(shortlist *list) {
  for (size_t last = list->size; last-- > 1;) {
    uint32_t worst_item = list->items[0];
    double worst_score = list->scores[0];
    replace_worst(list, last, list->items[last], list->scores[last]);
    list->items[last] = worst_item;
    list->scores[last] = worst_score;
  }
  return list->size;
}
