#pragma once

#include <map>

#include "noise/survey.hpp"

namespace fdsc::detail {

struct SurveyedSlice {
  Slice slice;
  Survey survey;
};

/// Surveys the slices of one image.
class Surveyor {
 public:
  Surveyor(const Image& image, std::optional<double> water, Team& team)
      : image_(image), water_(water), team_(team), workspaces_(team.size()) {}

  Shape shape() const { return image_.pixels.shape; }

  /// `share` is their part of the call's progress.
  std::vector<SurveyedSlice> several(const std::vector<Index>& indices, double share = 0);
  SurveyedSlice one(Index index, double share = 0) { return std::move(several({index}, share)[0]); }

  /// The next request for this slice gets it back, so it is not surveyed twice.
  void keep(Index index, SurveyedSlice slice) { kept_[index] = std::move(slice); }

 private:
  Image image_;
  std::optional<double> water_;
  Team& team_;
  std::vector<Bands> workspaces_;
  std::map<Index, SurveyedSlice> kept_;
};

}  // namespace fdsc::detail
