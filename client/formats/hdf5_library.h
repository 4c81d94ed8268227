// The little that we need of HDF5's C interface: sessions, handles and attributes.
#ifndef ORRERY_CLIENT_FORMATS_HDF5_LIBRARY_H_
#define ORRERY_CLIENT_FORMATS_HDF5_LIBRARY_H_

#include <hdf5.h>

#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace orrery::formats {

// Every use of the library lies within one: not every build of it is thread-safe. It prints
// nothing.
class Hdf5Session {
 public:
  Hdf5Session();

 private:
  std::lock_guard<std::mutex> lock_;
};

// Owns an identifier of any kind, or the negative result of a call that failed. Other calls take
// that too, and fail in turn.
class Hdf5Id {
 public:
  explicit Hdf5Id(hid_t id = -1) : id_(id) {}
  Hdf5Id(Hdf5Id&& other) noexcept : id_(other.Release()) {}
  ~Hdf5Id();

  hid_t operator*() const { return id_; }
  bool ok() const { return id_ >= 0; }
  hid_t Release() { return std::exchange(id_, -1); }

 private:
  hid_t id_;
};

// Why the latest call failed.
std::string Hdf5Problem();

// Properties for opening a file, under its own name or under an alias in /proc.
Hdf5Id Hdf5Access(bool alias);

// Whether a type is one of numbers, with all its bits within its bytes. HDF5 1.10 does not check
// that, and overruns its buffers when it converts from any other.
bool IsNumberType(hid_t type);

bool HasMember(hid_t group, const std::string& name);
std::vector<std::string> MemberNames(hid_t group);

// An attribute of the object at `path`. Empty if it is absent, of another kind, or very long.
std::string TextAttribute(hid_t file, const char* path, const std::string& name);
// Text that is a number counts as one.
std::vector<double> NumbersAttribute(hid_t file, const char* path, const std::string& name);
std::optional<double> NumberAttribute(hid_t file, const char* path, const std::string& name);
bool HasAttribute(hid_t file, const char* path, const std::string& name);

// These return whether they succeeded. With a `count` of 0 the attribute is a scalar.
bool PutAttribute(hid_t object, const std::string& name, hid_t type, const void* values,
                  hsize_t count = 0);
bool PutAttribute(hid_t object, const std::string& name, double value);
bool PutAttribute(hid_t object, const std::string& name, const std::string& text);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_HDF5_LIBRARY_H_
