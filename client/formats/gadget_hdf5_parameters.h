// What the attributes of a GADGET HDF5 snapshot say of units, G and softening.
#ifndef ORRERY_CLIENT_FORMATS_GADGET_HDF5_PARAMETERS_H_
#define ORRERY_CLIENT_FORMATS_GADGET_HDF5_PARAMETERS_H_

#include <string>

#include "client/formats/hdf5_library.h"
#include "client/formats/reading.h"

namespace orrery::formats {

// The sizes in a snapshot whose units have none.
inline constexpr UnitSizes kNominalSizes = {1, 1, 1};

// For a reading that has its bodies. Only within an Hdf5Session.
void ReadGadgetParameters(const std::string& name, hid_t file, Reading& reading);

}  // namespace orrery::formats

#endif  // ORRERY_CLIENT_FORMATS_GADGET_HDF5_PARAMETERS_H_
