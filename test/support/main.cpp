#define BOOST_TEST_MODULE sfjit
#include <boost/test/unit_test.hpp>
