#include "runtime/library/helper_archives.hpp"

#define SFJIT_EMBED(isa)                                                                    \
  __asm__(".pushsection .rodata\n.balign 8\n" #isa "_start: .incbin \"" SFJIT_HELPER_FOLDER \
          "/" #isa ".a\"\n" #isa "_end:\n.popsection");                                     \
  extern "C" [[gnu::visibility("hidden")]] const char isa##_start[], isa##_end[];
SFJIT_EMBED(sse2)
SFJIT_EMBED(avx2)
SFJIT_EMBED(avx512)
SFJIT_EMBED(neon)
SFJIT_EMBED(thumb)

namespace sfjit::runtime {

HelperArchive helper_archive(loops::HelperSet set) {
#define SFJIT_ARCHIVE(isa)                                                 \
  {                                                                        \
    "sfjit_" #isa "_" SFJIT_HELPER_VERSION "_", { isa##_start, isa##_end } \
  }
  switch (set) {
    case loops::HelperSet::avx2: return SFJIT_ARCHIVE(avx2);
    case loops::HelperSet::avx512: return SFJIT_ARCHIVE(avx512);
    case loops::HelperSet::neon: return SFJIT_ARCHIVE(neon);
    case loops::HelperSet::thumb: return SFJIT_ARCHIVE(thumb);
    default: return SFJIT_ARCHIVE(sse2);
  }
}

}  // namespace sfjit::runtime
