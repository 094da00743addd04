# Installs the notices of the libraries whose code is linked in, as Debian's packages have them:
# those of libsfjit, and of the packages after FOR. The words after WITH go to `install`.
function(sfjit_install_notices destination)
  cmake_parse_arguments(PARSE_ARGV 1 also "" "" "FOR;WITH")
  foreach(package llvm-${LLVM_VERSION_MAJOR}-dev libclang-${LLVM_VERSION_MAJOR}-dev
                  libboost${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR}-dev libdlpack-dev libfmt-dev
                  libxxhash-dev nlohmann-json3-dev ${also_FOR})
    file(REAL_PATH /usr/share/doc/${package}/copyright notice)
    install(FILES ${notice} DESTINATION ${destination} RENAME ${package} OPTIONAL ${also_WITH})
  endforeach()
endfunction()
