#pragma once

#include <string>
#include <vector>

#include "core/profile/tables.h"
#include "core/tuning/tuning.h"

// A search as the table and the sentences that the terminal and the window share.

namespace tilescope {

/// The candidates' indices: the finalists by time, then the others that passed, then the rest by outcome.
std::vector<size_t> ranked_order(const Ranking& ranking);

/// A row for each candidate, in `ranked_order`. The first column counts the candidates from 1.
Table ranking_table(const Tuning& tuning, const Ranking& ranking);

/// "M=1024 N=1024 on NVIDIA H100".
std::string ranking_title(const Ranking& ranking);

/// "60 candidates: 52 pass, 1 wrong, 7 too-large".
std::string outcomes_text(const Ranking& ranking);

/// "BM=128 BN=256: 212 µs, 1.31x as fast as the launch as written", or why there is no best.
std::string best_text(const Ranking& ranking);

/// The distinct `triton.Config` of the rankings' best, a line each, for a list of configs.
std::string triton_configs_text(const Tuning& tuning);

/// A launch file's text with the candidate's values. Everything else keeps its bytes. Throws InputError.
std::string with_candidate(std::string launch_text, const Tuning& tuning, const Candidate& candidate);

}  // namespace tilescope
