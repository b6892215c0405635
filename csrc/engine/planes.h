// A strip of the source's pixels, as one run of elements for each of up to MAX_SHUFFLED_CHANNELS.
#pragma once
#include "workspace.h"

// Lowers `count` to end with a row of the source, where that makes it faster to read.
size_t pixels_at_once(const call *call, size_t pixel, size_t count);
// Whether the source is planes already, or one grey plane, which may have any number of channels.
bool has_planes(const call *call);
// Sets `planes` to point into the strip's `split`. It may spoil the whole strip.
void read_planes(const call *call, size_t pixel, size_t count, pixel_strip *strip,
                 const char **planes);
