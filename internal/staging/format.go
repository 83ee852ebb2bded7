package staging

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"gocloud.dev/gcerrors"
)

// Format is the version of the layout of a store. Each store tells its own, in the object formatKey,
// since a database that is restored from a backup may be older than its stores.
const Format = 1

const formatKey = "format"

// admit must come before any other use of a store. It marks a new one, and refuses a newer one.
func (b *bucket) admit(ctx context.Context) error {
	if b.admitted.Load() {
		return nil
	}
	defer b.writing.lock(formatKey)()
	if b.admitted.Load() {
		return nil
	}
	mark, err := b.blobs.ReadAll(ctx, formatKey)
	if err != nil && gcerrors.Code(err) != gcerrors.NotFound {
		return err
	}
	switch found, _ := strconv.Atoi(strings.TrimSpace(string(mark))); {
	case len(mark) == 0: // which a power cut may also leave
		err = b.blobs.WriteAll(ctx, formatKey, fmt.Appendln(nil, Format), nil)
	case found > Format:
		err = fmt.Errorf("the files there were staged by a newer Spillway (format %d, and this one knows %d): upgrade, or use another store", found, Format)
	case found != Format:
		err = fmt.Errorf("the object %q should tell the format of the staged files, and holds %.20q", formatKey, mark)
	}
	b.admitted.Store(err == nil)
	return err
}
