// The subcommands of `tenon`. Each prints its result and returns its error.
#pragma once

#include <string>
#include <vector>

#include "graph/status.h"
#include "runtime/session.h"

namespace tenon::cli {

struct Arguments {
  std::string model;
  std::string output;
  bool json = false;
  // The parts that other commands share with `run` are used by them too.
  SessionOptions session;

  // run
  std::string inputs_folder;
  std::vector<std::pair<std::string, std::string>> input_files;
  std::string outputs_folder;
  int repeat = 1;
};

Status Optimize(const Arguments& arguments);
Status Infer(const Arguments& arguments);
Status Run(const Arguments& arguments);
Status Passes(const Arguments& arguments);

}  // namespace tenon::cli
