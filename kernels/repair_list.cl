// The bodies to sum again. The list starts with two lengths, which evaluations use in turn, each
// clearing the other's. An entry is i for a body, or ~i if only its potential needs repair.
#ifndef REPAIR_LIST_CL
#define REPAIR_LIST_CL

#define REPAIR_ENTRY(list, k) (list)[2 + (k)]

#endif
