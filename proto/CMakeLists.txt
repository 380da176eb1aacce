# Files named *_service.proto hold the services. Messages stay apart from them, so that code which
# only handles data never includes gRPC.
file(GLOB_RECURSE protos CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" *.proto)
set(out "${CMAKE_CURRENT_BINARY_DIR}")

add_library(proto STATIC)
foreach(proto IN LISTS protos)
  string(REGEX REPLACE "\\.proto$" "" stem "${out}/${proto}")
  set(outputs "${stem}.pb.cc" "${stem}.pb.h")
  set(grpc_flags)
  if(proto MATCHES "_service\\.proto$")
    list(APPEND outputs "${stem}.grpc.pb.cc" "${stem}.grpc.pb.h")
    set(grpc_flags "--grpc_out=${out}" "--plugin=protoc-gen-grpc=${GRPC_CPP_PLUGIN}")
  endif()
  add_custom_command(
    OUTPUT ${outputs}
    COMMAND "${PROTOC}" "-I${CMAKE_CURRENT_SOURCE_DIR}" "--cpp_out=${out}" ${grpc_flags} "${proto}"
    DEPENDS "${proto}"
    COMMENT "Generating code for ${proto}")
  target_sources(proto PRIVATE ${outputs})
endforeach()
target_include_directories(proto SYSTEM PUBLIC "${out}")
target_link_libraries(proto PUBLIC deps::rpc)
