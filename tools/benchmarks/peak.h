// What one core can do at most.
#pragma once

namespace tenon::core {

// Float operations a second in independent multiply-adds of the widest vectors. Measured once.
double MeasuredPeak();

}  // namespace tenon::core
