#include "elements.h"

#include <stdint.h>
#include <string.h>

#include "buffer.h"

// Holds any field exactly.
typedef long double Number;

enum { LARGEST_EXTENT = 2 * sizeof(long double) };

// clang-format off
#define SCALAR(handle, type, form, first, last) \
    {handle, #handle, sizeof(type), first, last, {{form, sizeof(type), 0}, {ABSENT, 0, 0}}}
#define COMPLEX(handle, type) \
    {handle, #handle, 2 * sizeof(type), SUM, PROD, \
     {{REAL, sizeof(type), 0}, {REAL, sizeof(type), sizeof(type)}}}
#define PAIR_OF(type) struct { type value; int location; }
#define PAIR(handle, type, form) \
    {handle, #handle, sizeof(PAIR_OF(type)), MAXLOC, MINLOC, \
     {{form, sizeof(type), 0}, {SIGNED, sizeof(int), offsetof(PAIR_OF(type), location)}}}
// clang-format on

const Element elements[ELEMENTS] = {
    SCALAR(MPI_SIGNED_CHAR, signed char, SIGNED, SUM, BXOR),
    SCALAR(MPI_UINT8_T, uint8_t, UNSIGNED, SUM, BXOR),
    SCALAR(MPI_SHORT, short, SIGNED, SUM, BXOR),
    SCALAR(MPI_UINT16_T, uint16_t, UNSIGNED, SUM, BXOR),
    SCALAR(MPI_INT, int, SIGNED, SUM, BXOR),
    SCALAR(MPI_INT32_T, int32_t, SIGNED, SUM, BXOR),
    SCALAR(MPI_UNSIGNED, unsigned, UNSIGNED, SUM, BXOR),
    SCALAR(MPI_LONG, long, SIGNED, SUM, BXOR),
    SCALAR(MPI_LONG_LONG, long long, SIGNED, SUM, BXOR),
    SCALAR(MPI_UINT64_T, uint64_t, UNSIGNED, SUM, BXOR),
    SCALAR(MPI_UNSIGNED_LONG, unsigned long, UNSIGNED, SUM, BXOR),
    SCALAR(MPI_BYTE, uint8_t, UNSIGNED, BAND, BXOR),
    SCALAR(MPI_C_BOOL, bool, BOOLEAN, LAND, LXOR),
    SCALAR(MPI_FLOAT, float, REAL, SUM, MIN),
    SCALAR(MPI_DOUBLE, double, REAL, SUM, MIN),
    SCALAR(MPI_LONG_DOUBLE, long double, REAL, SUM, MIN),
    COMPLEX(MPI_C_FLOAT_COMPLEX, float),
    COMPLEX(MPI_C_DOUBLE_COMPLEX, double),
    COMPLEX(MPI_C_LONG_DOUBLE_COMPLEX, long double),
    PAIR(MPI_SHORT_INT, short, SIGNED),
    PAIR(MPI_2INT, int, SIGNED),
    PAIR(MPI_LONG_INT, long, SIGNED),
    PAIR(MPI_FLOAT_INT, float, REAL),
    PAIR(MPI_DOUBLE_INT, double, REAL),
    PAIR(MPI_LONG_DOUBLE_INT, long double, REAL),
};

MPI_Op operation_handle(Operation operation) {
    static const MPI_Op handles[] = {MPI_SUM,    MPI_PROD,   MPI_MAX,     MPI_MIN,  MPI_LAND,
                                     MPI_LOR,    MPI_LXOR,   MPI_BAND,    MPI_BOR,  MPI_BXOR,
                                     MPI_MAXLOC, MPI_MINLOC, MPI_REPLACE, MPI_NO_OP};
    return handles[operation];
}

bool element_can_swap(const Element* element) {
    return element->fields[0].form != REAL && element->fields[1].form == ABSENT;
}

// Integers are taken to be little-endian.
typedef union {
    uint64_t bits;
    float single;
    double twice;
    long double extended;
} Storage;

static uint64_t bits_of(Number number) {
    return number < 0 ? (uint64_t)(int64_t)number : (uint64_t)number;
}

static Number load(Field field, const unsigned char* cell) {
    Storage storage = {0};
    memcpy(&storage, cell + field.offset, field.size);
    if (field.form == REAL) {
        return field.size == sizeof(float)    ? storage.single
               : field.size == sizeof(double) ? storage.twice
                                              : storage.extended;
    }
    if (field.form == SIGNED) {
        const uint64_t sign = UINT64_C(1) << (8 * field.size - 1);
        return (Number)(int64_t)((storage.bits ^ sign) - sign);
    }
    return (Number)storage.bits;
}

static void store(Field field, unsigned char* cell, Number number) {
    Storage storage = {0};
    if (field.form != REAL) {
        storage.bits = bits_of(number);
    } else if (field.size == sizeof(float)) {
        storage.single = (float)number;
    } else if (field.size == sizeof(double)) {
        storage.twice = (double)number;
    } else {
        storage.extended = number;
    }
    memcpy(cell + field.offset, &storage, field.size);
}

// Unsigned integers take every bit, and are often zero for the sake of the logical reductions.
void element_randomize(const Element* element, unsigned char* cell, long seed) {
    for (int i = 0; i < 2; i++, seed /= 7) {
        const Field field = element->fields[i];
        Number number = (Number)(seed % 7 - 3);
        if (field.form == BOOLEAN) {
            number = (Number)(seed % 2);
        } else if (field.form == UNSIGNED) {
            number = seed % 4 == 0 ? 0 : (Number)(3 * (uint64_t)hash(seed, 0));
        }
        store(field, cell, number);
    }
}

static uint64_t reduce_integers(Operation operation, uint64_t left, uint64_t right) {
    const uint64_t results[] = {
        [SUM] = left + right,  [PROD] = left * right,    [LAND] = left && right,
        [LOR] = left || right, [LXOR] = !left != !right, [BAND] = left & right,
        [BOR] = left | right,  [BXOR] = left ^ right,
    };
    return results[operation];
}

// Whether an operation that picks one of its two arguments picks the operand.
static bool operand_wins(Operation operation, const Number* old, const Number* operand) {
    if (operation == REPLACE || operation == NO_OP) {
        return operation == REPLACE;
    }
    if (operand[0] == old[0]) {
        return operand[1] < old[1];
    }
    return (operand[0] > old[0]) == (operation == MAX || operation == MAXLOC);
}

void element_apply(const Element* element, Operation operation, unsigned char* cell,
                   const unsigned char* operand) {
    const Field* fields = element->fields;
    const Number old[2] = {load(fields[0], cell), load(fields[1], cell)};
    const Number given[2] = {load(fields[0], operand), load(fields[1], operand)};
    Number result[2] = {old[0], old[1]};
    if (operation == MAX || operation == MIN || operation >= MAXLOC) {
        if (operand_wins(operation, old, given)) {
            memcpy(result, given, sizeof result);
        }
    } else if (fields[0].form != REAL) {
        result[0] = (Number)reduce_integers(operation, bits_of(old[0]), bits_of(given[0]));
    } else if (operation == SUM) {
        result[0] += given[0];
        result[1] += given[1];
    } else {  // A real number is a complex one whose absent part loads as zero.
        result[0] = old[0] * given[0] - old[1] * given[1];
        result[1] = old[0] * given[1] + old[1] * given[0];
    }
    store(fields[0], cell, result[0]);
    store(fields[1], cell, result[1]);
}

// Zero has two signs, and a long double has bytes that mean nothing.
static bool same_cell(const Element* element, const unsigned char* actual,
                      const unsigned char* expected) {
    unsigned char allowed[LARGEST_EXTENT];
    memcpy(allowed, expected, element->extent);
    for (int i = 0; i < 2; i++) {
        const Field field = element->fields[i];
        if (field.form == REAL && load(field, actual) == load(field, expected)) {
            memcpy(allowed + field.offset, actual + field.offset, field.size);
        }
    }
    return memcmp(actual, allowed, element->extent) == 0;
}

void elements_check(const Element* element, const unsigned char* actual,
                    const unsigned char* expected, int count) {
    int right_cells = 0;
    while (right_cells < count && same_cell(element, actual + right_cells * element->extent,
                                            expected + right_cells * element->extent)) {
        right_cells++;
    }
    CHECK_EQUAL(right_cells, count);
}
