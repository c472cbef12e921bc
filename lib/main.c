#include "src/k.h"
