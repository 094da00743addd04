// No static object of the library is ever destroyed, LLVM's included: the host may call in from
// `atexit` or a static destructor, and a compile may still be running at exit. The linker sends
// every registration of a destructor here.

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" {

int __real___cxa_atexit(void (*destructor)(void*), void* object, void* library);

/// std::ios_base::Init::~Init(). The last of these to run flushes the host's std::cout.
[[gnu::weak]] void _ZNSt8ios_base4InitD1Ev(void*);

int __wrap___cxa_atexit(void (*destructor)(void*), void* object, void* library) {
  return destructor == _ZNSt8ios_base4InitD1Ev ? __real___cxa_atexit(destructor, object, library)
                                               : 0;
}
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
