// Which instruction sets the files of this folder are compiled for. Each includes this first.
#pragma once

// Each set is one more compilation, so only the common ones are kept. HWY_NEON adds only AES to the
// baseline. AVX3_DL is the one with VNNI, and a file that gains from it defines TENON_USES_VNNI
// first.
#define TENON_RARE_TARGETS                                                                      \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_NEON | HWY_ALL_SVE | \
   HWY_RVV)
#ifdef TENON_USES_VNNI
#define HWY_DISABLED_TARGETS TENON_RARE_TARGETS
#else
#define HWY_DISABLED_TARGETS (TENON_RARE_TARGETS | HWY_AVX3_DL)
#endif

#include "hwy/detect_targets.h"

#if HWY_STATIC_TARGET == HWY_SCALAR
#error "Highway's portable vectors, which this CPU would use, need Clang, or GCC 16 or later"
#endif
