#pragma once

#include "tilefeed/argus.hpp"
#include "tilefeed/batches.hpp"
#include "tilefeed/compare.hpp"
#include "tilefeed/cpu.hpp"
#include "tilefeed/cuda.hpp"
#include "tilefeed/decode.hpp"
#include "tilefeed/image.hpp"
#include "tilefeed/kopitiam.hpp"
#include "tilefeed/plan.hpp"
#include "tilefeed/recipe.hpp"
#include "tilefeed/resize.hpp"
#include "tilefeed/version.hpp"
