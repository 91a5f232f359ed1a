/* All that the generated entry points call: the checks, and the functions that calls.txt names. */
#pragma once

#include "adi/bindings/checks.h"
#include "adi/coll/op.h"
#include "adi/comm/hardware.h"
#include "adi/datatype/segments.h"
#include "adi/datatype/signature.h"
#include "adi/errors/added_errors.h"
#include "adi/errors/error_handler.h"
#include "adi/errors/errors.h"
#include "adi/ft/agree.h"
#include "adi/ft/failures.h"
#include "adi/info/abi_info.h"
#include "adi/info/info.h"
#include "adi/p2p/bsend.h"
#include "adi/request/completion.h"
#include "adi/request/error.h"
#include "adi/request/status.h"
