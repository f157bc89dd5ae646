// The C API's metadata and violations.
#include <iterator>

#include "runtime/api/c/handles.h"

using tenon::Metadata;
using tenon::Violation;

namespace {

// In the order of TenonMetadataField.
constexpr std::string Metadata::* kFields[] = {
    &Metadata::producer_name, &Metadata::producer_version, &Metadata::domain,
    &Metadata::description,   &Metadata::graph_name,       &Metadata::graph_description};
static_assert(std::size(kFields) == TENON_GRAPH_DESCRIPTION + 1);

// A TenonViolation is a Violation under another name.
const TenonViolation* At(const std::vector<Violation>& violations, size_t i) {
  return i < violations.size() ? reinterpret_cast<const TenonViolation*>(&violations[i]) : nullptr;
}

const char* TextOf(const TenonViolation* violation, std::string Violation::* field) {
  return violation ? (reinterpret_cast<const Violation*>(violation)->*field).c_str() : nullptr;
}

}  // namespace

const char* tenon_session_metadata(const TenonSession* session, TenonMetadataField field) {
  if (!session || field < 0 || field >= std::ssize(kFields)) return nullptr;
  return (session->session.metadata().*kFields[field]).c_str();
}

int64_t tenon_session_model_version(const TenonSession* session) {
  return session ? session->session.metadata().version : 0;
}

size_t tenon_session_num_properties(const TenonSession* session) {
  return session ? session->session.metadata().properties.size() : 0;
}

const char* tenon_session_property_key(const TenonSession* session, size_t i) {
  if (i >= tenon_session_num_properties(session)) return nullptr;
  return std::next(session->session.metadata().properties.begin(), i)->first.c_str();
}

const char* tenon_session_property(const TenonSession* session, const char* key) {
  if (!session || !key) return nullptr;
  // The map's own search would allocate a string, and this cannot report that it failed.
  for (const auto& [name, value] : session->session.metadata().properties) {
    if (name == key) return value.c_str();
  }
  return nullptr;
}

size_t tenon_session_num_violations(const TenonSession* session) {
  return session ? session->session.violations().size() : 0;
}

const TenonViolation* tenon_session_violation(const TenonSession* session, size_t i) {
  return session ? At(session->session.violations(), i) : nullptr;
}

size_t tenon_model_num_violations(const TenonModel* model) {
  return model ? model->model.violations().size() : 0;
}

const TenonViolation* tenon_model_violation(const TenonModel* model, size_t i) {
  return model ? At(model->model.violations(), i) : nullptr;
}

const char* tenon_violation_transformer(const TenonViolation* violation) {
  return TextOf(violation, &Violation::transformer);
}

const char* tenon_violation_path(const TenonViolation* violation) {
  return TextOf(violation, &Violation::path);
}

const char* tenon_violation_report(const TenonViolation* violation) {
  return TextOf(violation, &Violation::report);
}
