#include "../lib/src/k.h"
