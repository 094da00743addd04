add_library(sfjit_text STATIC new_file.cpp text.cpp)
target_link_libraries(sfjit_text PRIVATE sfjit_public)
