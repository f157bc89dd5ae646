// An application may exit while another of its threads is in the library. So none of the library's
// static objects is ever destroyed, those of ONNX and protobuf included: the linker sends their
// registrations here. It also keeps the library from being unloaded, which would leak them.

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the linker's name
extern "C" int __wrap___cxa_atexit(void (* /*destroy*/)(void*), void* /*object*/,
                                   void* /*library*/) {
  return 0;
}
