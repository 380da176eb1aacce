// Replaces what identifies a lab's machines in messages that are about to leave it.

#pragma once

#include <map>
#include <string>

namespace google::protobuf {
class Message;
}

namespace allocwatch {

// The same name or UUID always gets the same replacement, so that pairs stay recognisable.
class Anonymiser {
 public:
  // `name` becomes "host1", "host2" and so on, with any domain after it.
  void AddHost(const std::string& name);

  // Replaces the known hosts' names, and every UUID, host id and IPv4 address.
  std::string Scrub(const std::string& text);

  // The same in every text of `message`, but the names of series, phases and facts.
  void Scrub(google::protobuf::Message& message);

 private:
  // By name in lower case.
  std::map<std::string, std::string> hosts_;
  std::map<std::string, std::string> others_;
};

}  // namespace allocwatch
