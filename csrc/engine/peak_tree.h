// A row's greatest values, in order.
#pragma once
#include "call.h"

// For a row of any length, a tree of peaks: of each BRANCHES values, of each BRANCHES of those, and
// so on. Taking the next greatest value then visits one node a level, whatever the data's order.
size_t tree_bytes(const call *call);
// The lowest level, from leaf `begin` to leaf `end`.
void find_leaves(const call *call, size_t row, size_t begin, size_t end, char *tree);
// The places of the row's `count` greatest values, in order. It spends the tree.
void take_greatest(const call *call, size_t row, char *tree, size_t count, intptr_t *places);

// The same for short rows that fill up to a tile, from row `first` on. It needs no tree.
enum { MAX_SHORT_PEAK_ROW = 64 };
void take_greatest_of_short_rows(const call *call, size_t first, size_t rows, size_t count,
                                 intptr_t *places);
