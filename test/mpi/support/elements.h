// A model of MPI's predefined datatypes and reductions, one element at a time and without MPI.
#ifndef METHANE_TEST_MPI_SUPPORT_ELEMENTS_H_
#define METHANE_TEST_MPI_SUPPORT_ELEMENTS_H_

#include "check.h"

// In an order that makes the reductions of each datatype a range.
typedef enum {
    SUM,
    PROD,
    MAX,
    MIN,
    LAND,
    LOR,
    LXOR,
    BAND,
    BOR,
    BXOR,
    MAXLOC,
    MINLOC,
    REPLACE,
    NO_OP,
} Operation;

MPI_Op operation_handle(Operation operation);

typedef struct {
    enum { ABSENT, SIGNED, UNSIGNED, BOOLEAN, REAL } form;
    int size;
    int offset;
} Field;

// The second field is an imaginary part or a location.
typedef struct {
    MPI_Datatype type;
    const char* name;
    int extent;
    Operation first_operation;
    Operation last_operation;
    Field fields[2];
} Element;

enum { ELEMENTS = 25 };
extern const Element elements[ELEMENTS];

// Whether MPI_Compare_and_swap takes it.
bool element_can_swap(const Element* element);

// Cells need no alignment, and no function here touches their holes. Values are such that eight
// reductions in a row neither round nor overflow a signed type of 4 bytes.
void element_randomize(const Element* element, unsigned char* cell, long seed);
void element_apply(const Element* element, Operation operation, unsigned char* cell,
                   const unsigned char* operand);
// Compares floating-point fields by value, and all else, holes included, by bytes.
void elements_check(const Element* element, const unsigned char* actual,
                    const unsigned char* expected, int count);

#endif  // METHANE_TEST_MPI_SUPPORT_ELEMENTS_H_
