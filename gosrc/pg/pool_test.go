package pg

import (
	"context"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func poolOf(slots int) *Pool {
	pool := new(Pool)
	pool.Configure(Options{MaxConnections: slots, Reuse: true})
	return pool
}

// ask waits for a slot in the background.
func ask(ctx context.Context, pool *Pool, role string) chan error {
	done := make(chan error, 1)
	go func() {
		_, err := pool.take(ctx, key{role: role})
		done <- err
	}()
	synctest.Wait()
	return done
}

// keepOne puts a kept connection into a new slot of the role. Its peer hangs up when it is told to.
func keepOne(t *testing.T, pool *Pool, role string) *backend {
	require.NoError(t, <-ask(t.Context(), pool, role))
	ours, theirs := net.Pipe()
	go func() {
		_, _ = theirs.Read(make([]byte, 64))
		_ = theirs.Close()
	}()
	kept := &backend{
		wire: newWire(ours), pool: pool, options: pool.options, key: key{role: role}, expires: time.Now().Add(unwatchedLife), exited: make(chan struct{}),
	}
	pool.keep(kept)
	return kept
}

func TestOneRoleGetsThreeQuartersAndThenWaitsTwoSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, started := poolOf(4), time.Now()
		for range 3 {
			require.NoError(t, <-ask(t.Context(), pool, "crowd"))
		}
		fourth := ask(t.Context(), pool, "crowd")
		require.NoError(t, <-ask(t.Context(), pool, "other"))
		assert.Zero(t, time.Since(started))
		require.ErrorIs(t, <-fourth, ErrBusy)
		assert.Equal(t, slotWait, time.Since(started))
	})
}

func TestAFreedSlotGoesToTheRoleThatHoldsFewest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := poolOf(4)
		for _, role := range []string{"a", "a", "a", "b"} {
			require.NoError(t, <-ask(t.Context(), pool, role))
		}
		earlier, later := ask(t.Context(), pool, "a"), ask(t.Context(), pool, "c")
		pool.free("a")
		require.NoError(t, <-later)
		assert.Empty(t, earlier)
		pool.free("b")
		require.NoError(t, <-earlier)
	})
}

func TestAKeptConnectionServesOnlyItsOwnLoginAndNotForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := poolOf(4)
		kept := keepOne(t, pool, "a")
		for _, stranger := range []key{{role: "a", database: "other"}, {role: "a", password: [32]byte{1}}, {role: "a", remote: true}, {role: "b"}} {
			slot, err := pool.take(t.Context(), stranger)
			require.NoError(t, err)
			assert.Nil(t, slot)
			pool.free(stranger.role)
		}
		slot, err := pool.take(t.Context(), kept.key)
		require.NoError(t, err)
		require.Same(t, kept, slot)

		started := time.Now()
		pool.keep(slot)
		<-kept.exited
		assert.Equal(t, maxIdle, time.Since(started))
	})
}

func TestAKeptConnectionGivesWayAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, started := poolOf(1), time.Now()
		keepOne(t, pool, "a")
		require.NoError(t, <-ask(t.Context(), pool, "b"))
		assert.Zero(t, time.Since(started))
	})
}

func TestNoSlotIsEverLostOrDoubled(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		slots := rapid.IntRange(1, 6).Draw(r, "slots")
		type call struct {
			role            string
			patience, holds time.Duration
		}
		calls := rapid.SliceOfN(rapid.Custom(func(r *rapid.T) call {
			tenths := func(name string) time.Duration {
				return time.Duration(rapid.IntRange(0, 30).Draw(r, name)) * time.Second / 10
			}
			return call{rapid.SampledFrom([]string{"a", "b", "c"}).Draw(r, "role"), tenths("patience"), tenths("holds")}
		}), 0, 30).Draw(r, "calls")

		synctest.Test(t, func(t *testing.T) {
			pool, held := poolOf(slots), make(chan struct{}, slots)
			for _, c := range calls {
				go func() {
					ctx, cancel := context.WithTimeout(t.Context(), c.patience)
					defer cancel()
					if _, err := pool.take(ctx, key{role: c.role}); err == nil {
						assert.Less(t, len(held), slots)
						held <- struct{}{}
						time.Sleep(c.holds)
						<-held
						pool.free(c.role)
					}
				}()
			}
			time.Sleep(time.Minute)
			synctest.Wait()
			assert.Zero(t, pool.taken)
			assert.Empty(t, pool.byRole)
			assert.Empty(t, pool.waiting)
		})
	})
}
