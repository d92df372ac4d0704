// From the options and a noise spectrum to a pipeline.
#pragma once

#include "dictionary/data.hpp"
#include "fdsc/denoiser.hpp"
#include "pipeline/pipeline.hpp"

namespace fdsc::detail {

/// FD-SC2's coder does not depend on the spectrum, so it is made once and passed in.
Pipeline fdsc2_pipeline(std::shared_ptr<const Coder> coder, Index side, const Options& options,
                        const Spectrum& spectrum);

Pipeline grouped_pipeline(const DictionaryData& dictionary, const Options& options,
                          const Spectrum& spectrum, Team& team);

}  // namespace fdsc::detail
