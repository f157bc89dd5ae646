// The subcommands of `tenon`. Each prints its result and returns its error.
#pragma once

#include <string>
#include <vector>

#include "graph/status.h"
#include "runtime/session.h"

namespace tenon::core::cli {

struct Arguments {
  std::string model;
  std::string output;
  bool json = false;
  // The parts that other commands share with `run` are used by them too.
  SessionOptions session;

  // infer and optimize
  bool require_static = false;

  // optimize and run
  std::string repro_folder;
  std::string dump_after;

  // optimize
  bool verbose = false;
  int opset = 0;
  std::vector<std::string> outputs_only;
  std::vector<std::string> cut_at;

  // explain
  std::string tensor;
  std::string dot_file;

  // diff
  std::string other_model;
  double tolerance = 1e-3;

  // run
  std::string inputs_folder;
  std::vector<std::pair<std::string, std::string>> input_files;
  std::string outputs_folder;
  bool random_inputs = false;
  bool writes_npy = false;
  std::string profile_file;
  int repeat = 1;
};

Status Optimize(const Arguments& arguments);
Status Infer(const Arguments& arguments);
Status Explain(const Arguments& arguments);
Status Run(const Arguments& arguments);
Status Diff(const Arguments& arguments);
Status Passes(const Arguments& arguments);
Status Operators(const Arguments& arguments);

}  // namespace tenon::core::cli
