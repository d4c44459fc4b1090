#include "compiler/python/cycles.h"

#include <map>

#include "compiler/python/runtime.h"

namespace tilescope::python {
namespace {

thread_local int open_programs = 0;
thread_local std::map<const void*, Value> changed;

}  // namespace

void note_program_began() { ++open_programs; }

void note_program_ended() {
  if (--open_programs > 0) return;
  for (const auto& [address, container] : changed) {
    if (const auto* list = container.get_if<List>()) list->items.clear();
    if (const auto* set = container.get_if<Set>()) set->items.clear();
    if (const auto* dict = container.get_if<Dict>()) dict->items.clear();
  }
  changed.clear();
}

void note_change(const Value& container) {
  const bool can_change = container.is<List>() || container.is<Set>() || container.is<Dict>();
  if (can_change && open_programs > 0) changed.try_emplace(identity_of(container), container);
}

}  // namespace tilescope::python
