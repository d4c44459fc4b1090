// The bytes of a pipe, as a worker, its client and either end of a runner's link would take them. They arrive in two
// parts. Whatever is understood must be sent on as a line that means the same.

#include "app/jobs/remote/link_messages.h"
#include "core/job_watch.h"
#include "tests/fuzz/harness.h"

namespace tilescope::fuzz {
namespace {

void check_resent(const std::string& sent, const std::string& resent) {
  check(sent.find('\n') == sent.size() - 1, "what is sent is not one line");
  check(sent == resent, "what is sent reads back as something else");
}

void read_as_worker(const std::string& line) {
  JobRequest request;
  if (!accepts([&] { request = decode_request(line); })) return;
  const std::string sent = encode_request(request);
  check_resent(sent, encode_request(decode_request(sent)));
}

void read_as_client(const std::string& line, JobWatch& watch) {
  std::optional<WorkerMessage> message = decode_message(line);
  if (!message) return;
  const std::string sent = encode_message(*message);
  check_resent(sent, encode_message(decode_message(sent).value()));
  watch.observe(std::move(*message));
}

template <class Body>
void read_link_body(const jobs::LinkLine& line) {
  Body body;
  try {
    body = from_json<Body>(line.body);
  } catch (const JsonError&) {
    return;
  }
  const std::string sent = to_json(body);
  check_resent(jobs::link_line(line.verb, sent), jobs::link_line(line.verb, to_json(from_json<Body>(sent))));
}

void read_as_link(const jobs::LinkLine& line) {
  if (line.verb == "gpus") read_link_body<profiler::DeviceList>(line);
  if (line.verb == "piece" || line.verb == "fetch") read_link_body<jobs::FilePiece>(line);
  if (line.verb != "offer") return;
  read_link_body<std::vector<jobs::FileEntry>>(line);
  read_link_body<jobs::Shelf>(line);
}

}  // namespace

void try_input(std::string_view input) {
  JobWatch watch({.kind = input.size() % 2 == 0 ? JobKind::Compile : JobKind::Run});
  std::string buffer;
  size_t taken = 0;
  for (const std::string_view part : {input.substr(0, input.size() / 2), input.substr(input.size() / 2)}) {
    buffer += part;
    while (const std::optional<std::string> line = take_line(buffer)) {
      taken += line->size() + 1;
      if (const std::optional<jobs::LinkLine> link = jobs::parse_link_line(*line)) {
        read_as_link(*link);
      } else {
        read_as_worker(*line);
        read_as_client(*line, watch);
      }
    }
  }
  check(input.substr(taken) == buffer, "bytes were lost between lines");
  watch.overdue_report();
  watch.crash_report({}, buffer);
}

}  // namespace tilescope::fuzz
