/* SleepFlag, on processors whose stores wait in a buffer while later loads go ahead.
 *
 * Each waker stores news twice, and the sleeper waits for all of it. A sleep may time out twice,
 * and otherwise a lost wake-up blocks for ever. Each of NO_MEMBARRIER and NO_FENCE removes a step,
 * and must fail. */

#define WAKERS 2
#define STORES 2

mtype = { awake, drowsy, armed };

mtype flag = awake;
byte buffered[WAKERS];
byte news; /* The stores that all can see. */
byte seen;
bool readable; /* The doorbell's socket. */

inline drain(who) {
    d_step { news = news + buffered[who]; buffered[who] = 0 }
}

active [WAKERS] proctype waker() {
    byte stores;
    do
    :: stores == STORES -> break
    :: else ->
        stores++;
        buffered[_pid]++;
        if
        :: flag != awake ->
#ifndef NO_FENCE
            drain(_pid);
#endif
            if
            :: atomic { flag == drowsy -> flag = awake } /* It has passed enough fences. */
            :: skip
            fi;
            if
            :: atomic { flag == armed -> flag = drowsy }; drain(_pid); readable = true
            :: else
            fi
        :: else
        fi
    od
}

active [WAKERS] proctype store_buffer() {
    byte who = _pid - WAKERS;
    do
    :: buffered[who] != 0 -> drain(who)
    od
}

active proctype sleeper() {
    bool was_awake;
    byte time_outs;
    do
    :: seen == WAKERS * STORES -> break
    :: else ->
        d_step { was_awake = flag == awake; flag = armed }
#ifndef NO_MEMBARRIER
        if
        :: was_awake -> drain(0); drain(1)
        :: else
        fi;
#endif
        if
        :: news == seen ->
            if
            :: readable -> readable = false
            :: time_outs < 2 -> time_outs++
            fi
        :: else
        fi;
        d_step { flag = (flag == armed -> drowsy : flag) }
        seen = news
    od
}

active proctype judge() {
    timeout;
    assert(seen == WAKERS * STORES)
}
