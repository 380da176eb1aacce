# It links none of our libraries: it is what the probes are checked against.
if(CUDAToolkit_FOUND)
  allocwatch_benchmark(bare_loop CUDA::cudart_static ${CMAKE_DL_LIBS})
  target_compile_options(bare_loop PRIVATE -O2)
  target_link_options(bare_loop PRIVATE -static-libstdc++ -static-libgcc)
  set_target_properties(bare_loop PROPERTIES OUTPUT_NAME bare-loop)
endif()
