// Which instruction sets the files of this folder are compiled for. Each includes this first.
#pragma once

// Each set is one more compilation, so only the common ones are kept. AVX3_DL is the one with VNNI.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | HWY_AVX3_ZEN4 | HWY_AVX3_SPR | HWY_AVX10_2 | HWY_ALL_SVE | HWY_RVV)
// The portable set too, so that tests can force it. It has to be the one with 128-bit vectors.
#define HWY_COMPILE_ALL_ATTAINABLE
#define HWY_BROKEN_EMU128 0
