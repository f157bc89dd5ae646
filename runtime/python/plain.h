// The API's reports as tuples, lists and dicts, which the Python package wraps in dataclasses.
#pragma once

#include <nanobind/nanobind.h>

#include "tenon/tenon.h"

namespace tenon {

// A model's names need not be UTF-8.
inline nanobind::str Text(std::string_view text) {
  PyObject* decoded = PyUnicode_DecodeUTF8(text.data(), text.size(), "backslashreplace");
  if (!decoded) throw nanobind::python_error();
  return nanobind::steal<nanobind::str>(decoded);
}

inline auto Fields(const ModelStats& s) { return std::tie(s.ops, s.nodes, s.weight_bytes); }
inline auto Fields(const Violation& v) { return std::tie(v.transformer, v.path, v.report); }
inline auto Fields(const PassReport& p) {
  return std::tie(p.name, p.rewrites, p.nodes_reinferred, p.milliseconds);
}
inline auto Fields(const Attempt& a) { return std::tie(a.transformer, a.path, a.reason); }
inline auto Fields(const PipelineReport& r) {
  return std::tie(r.passes, r.violations, r.validated, r.not_validated, r.rewrites, r.declined,
                  r.doubted, r.stood_down, r.compared, r.not_compared, r.kept_in_float,
                  r.precision_error);
}
inline auto Fields(const ModelInfo::Layer& l) {
  return std::tie(l.path, l.op, l.flops, l.share, l.parameters);
}
inline auto Fields(const ModelInfo& i) {
  return std::tie(i.parameters, i.flops, i.peak_bytes, i.layers, i.uncounted);
}
inline auto Fields(const TensorInfo& t) { return std::tie(t.name, t.type); }
inline auto Fields(const Difference::Change& c) { return std::tie(c.what, c.before, c.after); }
inline auto Fields(const Difference& d) {
  return std::tie(d.before, d.after, d.changes, d.agreed_on, d.mismatch, d.not_compared);
}
inline auto Fields(const Profile::Total& t) { return std::tie(t.op, t.calls, t.milliseconds); }
inline auto Fields(const Metadata& m) {
  return std::tie(m.producer_name, m.domain, m.version, m.description, m.graph_name,
                  m.graph_description, m.properties);
}

template <class T>
nanobind::object Plain(const T& value) {
  if constexpr (std::is_same_v<T, std::string>) {
    return Text(value);
  } else if constexpr (std::is_same_v<T, Extent>) {
    return value.name.empty() ? Plain(value.size) : Plain(value.name);
  } else if constexpr (requires { value.has_value(); }) {
    return value ? Plain(*value) : nanobind::none();
  } else if constexpr (requires { Fields(value); }) {
    return std::apply([](const auto&... fields) { return nanobind::make_tuple(Plain(fields)...); },
                      Fields(value));
  } else if constexpr (requires { typename T::mapped_type; }) {
    nanobind::dict dict;
    for (const auto& [key, item] : value) dict[Text(key)] = Plain(item);
    return dict;
  } else if constexpr (requires { value.begin(); }) {
    nanobind::list list;
    for (const auto& item : value) list.append(Plain(item));
    return list;
  } else {
    return nanobind::cast(value, nanobind::rv_policy::copy);
  }
}

}  // namespace tenon
