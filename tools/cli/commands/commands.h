// The subcommands of `tenon`. Each prints its result, or throws a Failure.
#pragma once

#include <string>
#include <vector>

#include "tenon/tenon.h"
#include "tools/cli/failure.h"

namespace tenon::cli {

struct Arguments {
  std::string model;
  std::string output;
  bool json = false;
  std::vector<std::string> plugins;
  std::vector<std::pair<std::string, std::string>> values;
  SessionOptions options;

  // infer and optimize
  bool require_static = false;

  // optimize and run
  Check check = Check::kTouched;
  std::string dump_after;
  bool verbose = false;

  // optimize
  bool cuts = false;
  bool converts_precision = false;

  // info
  size_t num_layers = 10;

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

void Optimize(const Arguments& arguments);
void Infer(const Arguments& arguments);
void Info(const Arguments& arguments);
void Explain(const Arguments& arguments);
void Run(const Arguments& arguments);
void Diff(const Arguments& arguments);
void Passes(const Arguments& arguments);
void Operators(const Arguments& arguments);

}  // namespace tenon::cli
