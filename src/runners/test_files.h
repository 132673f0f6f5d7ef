#pragma once

#include "project/test_names.h"
