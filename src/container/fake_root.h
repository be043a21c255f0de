#pragma once

namespace stoker::container {

// A user namespace with one id has no other to give a file to, or to become, and package managers give up
// when they cannot. So for root in such a namespace, those calls succeed from now on, and do nothing.
void fake_root_if_mapped();

}  // namespace stoker::container
