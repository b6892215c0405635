// For code that reads several bytes as one integer, and needs the first of them in its lowest bits.
#pragma once

#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
#define IS_BIG_ENDIAN 1
#define LITTLE_ENDIAN_BITS(width, x) __builtin_bswap##width(x)
#else
#define IS_BIG_ENDIAN 0
#define LITTLE_ENDIAN_BITS(width, x) (x)
#endif
