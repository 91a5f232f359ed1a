/* Finds out from the stack which MPI call a thread is in, so that no call has to record it. */
#ifndef METHANE_ADI_CALLER_H
#define METHANE_ADI_CALLER_H

/* As in "MPI_Recv, called from ./app+0x12f4". */
void methane_adi_describe_call(char* text, int capacity);

#endif
