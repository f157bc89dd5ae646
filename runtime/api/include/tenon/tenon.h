// The whole C++ API, but for the test helper in <tenon/testing.h>.
#pragma once

#include "tenon/model.h"
#include "tenon/session.h"
