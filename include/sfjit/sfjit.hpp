// sfjit's C++ API. docs/api.md is the reference.
#pragma once

#include "sfjit/accuracy.hpp"
#include "sfjit/cache.hpp"
#include "sfjit/cancellation.hpp"
#include "sfjit/device.hpp"
#include "sfjit/errors.hpp"
#include "sfjit/events.hpp"
#include "sfjit/kernel.hpp"
#include "sfjit/launch.hpp"
#include "sfjit/library.hpp"
#include "sfjit/listing.hpp"
#include "sfjit/number.hpp"
#include "sfjit/policy.hpp"
#include "sfjit/prepared.hpp"
#include "sfjit/proof.hpp"
#include "sfjit/result.hpp"
#include "sfjit/trace.hpp"
