#ifndef SMALTI_PYTHON_TURNS_H
#define SMALTI_PYTHON_TURNS_H

#include <mutex>

namespace smalti::python {

/// A mutex for which fork() waits, so that the child finds it free and what it
/// guards whole. Its holder must never wait for the GIL.
class Turns : public std::mutex {
public:
  Turns();
  ~Turns();
};

} // namespace smalti::python

#endif // SMALTI_PYTHON_TURNS_H
