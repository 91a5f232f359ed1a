/* The protocol of sleeping and waking: SyncObject, WaitQueue, the doorbell and BlockingWait.
 *
 * Two threads each wait for one thing that a peer provides at any time: a message, or for the second
 * perhaps a word in shared memory, which no poll notices. The long time-outs are left out, so a lost
 * wake-up is a thread that blocks for ever. Memory is sequentially consistent here; in the code the
 * VCIs' locks and the fences that sleep_flag.pml checks make it so for these accesses.
 *
 * Each of NO_RECHECK, NO_HAND_OVER, NO_RECLAIM and NO_ANNOUNCEMENT removes a step, and must fail. */

#define THREADS 2
#define WORD 1
#define NOBODY THREADS

mtype = { awake, futex, doorbell, fired };

bool in_ring[THREADS];
bool done[THREADS];
bool queued[THREADS];
mtype sync[THREADS] = awake;
byte poller = NOBODY; /* The blocking poller. */
bool on_doorbell;
bool armed;    /* The flag in shared memory. */
bool readable; /* The doorbell's socket. */
bool for_word;
bool polled;   /* A thread has polled since the poller last looked. */

inline ring() {
    if
    :: armed -> armed = false; readable = true
    :: else
    fi
}

inline fire(thread) {
    if
    :: sync[thread] == doorbell -> ring()
    :: else
    fi;
    sync[thread] = fired
}

/* Under a VCI's lock. A completion counts its own sync object down, and is news for the doorbell. */
inline deliver(thread) {
    if
    :: in_ring[thread] ->
        in_ring[thread] = false;
        done[thread] = true;
        if
        :: queued[thread] -> fire(thread)
        :: else
        fi;
        if
        :: on_doorbell -> fire(poller)
        :: else
        fi
    :: else
    fi
}

inline poll() {
    d_step { deliver(0); deliver(1) }
}

inline claim_poller(take_over, has_it) {
    d_step {
        if
        :: poller == NOBODY || (take_over && !on_doorbell) -> poller = me
        :: else
        fi;
        has_it = poller == me
    }
}

inline hand_over() {
    if
    :: poller == me && queued[1 - me] ->
        poller = 1 - me;
#ifndef NO_HAND_OVER
        fire(poller)
#endif
    :: poller == me && !queued[1 - me] -> poller = NOBODY
    :: else
    fi
}

proctype peer(byte thread) {
    if
    :: thread == WORD && for_word -> done[thread] = true
    :: else -> in_ring[thread] = true
    fi;
    d_step { ring() }
}

proctype waiter(byte me) {
    bool take_over, is_poller, still_poller, arms, has_spun;

    /* The spin ends in vain or by another's spinning on its VCI, at any time. */
    poll();
    polled = true;
    if
    :: done[me] -> goto out
    :: else
    fi;
    atomic {
        if
        :: take_over = true
        :: skip
        fi;
        queued[me] = true
    }

    do
    :: done[me] -> break
    :: else ->
        sync[me] = awake;
        claim_poller(take_over, is_poller);
        d_step {
            take_over = false;
            arms = is_poller && !polled && poller == me;
            polled = polled && !is_poller;
            on_doorbell = on_doorbell || arms
        }
        armed = armed || arms;
#ifndef NO_ANNOUNCEMENT
        d_step {
            if
            :: is_poller && queued[WORD] && for_word -> fire(WORD)
            :: else
            fi
        }
#endif
        sync[me] = awake;
#ifndef NO_RECHECK
        poll();
        if
        :: done[me] -> goto wake_up
        :: else
        fi;
#endif
#ifndef NO_RECLAIM
        claim_poller(false, still_poller);
        if
        :: still_poller != is_poller -> goto wake_up
        :: else
        fi;
#endif
        atomic {
            if
            :: sync[me] != awake || (is_poller && !arms) -> goto wake_up /* A short sleep ends by itself. */
            :: else -> sync[me] = (arms -> doorbell : futex)
            fi
        }
        if
        :: arms -> readable; readable = false
        :: !arms -> sync[me] == fired
        fi;
wake_up:
        if
        :: arms -> armed = false; on_doorbell = false; poll()
        :: arms && !has_spun -> /* It finds work, and spins again. */
            armed = false; on_doorbell = false;
            d_step { has_spun = true; hand_over() }
            poll();
            polled = true
        :: else
        fi;
        d_step { is_poller = false; still_poller = false; arms = false }
    od;

    atomic { queued[me] = false; hand_over() }
out:
    skip
}

/* Peers may also stay silent. Then their threads may sleep for ever, and the others may not. */
init {
    byte thread;
    bool comes[THREADS];
    atomic {
        if
        :: for_word = true
        :: skip
        fi;
        for (thread : 0 .. THREADS - 1) {
            run waiter(thread);
            if
            :: run peer(thread); comes[thread] = true
            :: skip
            fi
        }
    }
    timeout;
    for (thread : 0 .. THREADS - 1) {
        assert(!comes[thread] || (done[thread] && !queued[thread]))
    }
}
