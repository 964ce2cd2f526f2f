#include "work.h"

WORK(in_library)
