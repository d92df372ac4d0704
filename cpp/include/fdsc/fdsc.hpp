// fdsc: low-dose CT denoising. This header brings in the whole C++ interface.
#pragma once

#include "fdsc/denoiser.hpp"
#include "fdsc/dictionary.hpp"
#include "fdsc/errors.hpp"
#include "fdsc/execution.hpp"
#include "fdsc/noise.hpp"
#include "fdsc/steps.hpp"
#include "fdsc/view.hpp"
