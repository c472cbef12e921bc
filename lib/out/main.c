#include "../src/k.h"
