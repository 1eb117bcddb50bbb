package e2e

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"mailq/internal/testenv/syscallgate"
)

// A syncedDisk follows a process's system calls, and knows what a power cut would leave of a folder:
//
//   - A file has the bytes, and a folder the names, that it had when its last successful fsync began.
//   - They count only once that fsync has ended.
//   - A failed fsync loses its pages. Linux marks them clean, so no later fsync saves them unless they are written again.
type syncedDisk struct {
	mu     sync.Mutex
	root   *inode
	inodes map[uint64]*inode
	begun  int // fsyncs
	image  *diskImage
	slow   bool
	fails  func(path string) bool
}

const cachePage = 4096

// An inode is a file or a folder.
type inode struct {
	file     *os.File // kept open, so that no other file gets its number
	isFolder bool
	saved    inodeState
	savedBy  int          // which fsync, counted as they begin
	lost     map[int]bool // by page number
}

type inodeState struct {
	data  []byte
	names map[string]*inode
}

// A diskImage is what a power cut leaves, by path. It never changes.
type diskImage struct {
	folders []string
	files   map[string][]byte
}

func newSyncedDisk(t *testing.T, folder string) *syncedDisk {
	d := &syncedDisk{inodes: map[uint64]*inode{}, image: &diskImage{}}
	d.root = d.inodeAt(folder)
	t.Cleanup(func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		for _, node := range d.inodes {
			node.file.Close()
		}
	})
	return d
}

func (d *syncedDisk) gate() syscallgate.Gate {
	return syscallgate.Gate{
		Numbers: []int{syscall.SYS_FSYNC, syscall.SYS_FDATASYNC, syscall.SYS_PWRITE64},
		Decide: func(call syscallgate.Call) syscall.Errno {
			link := fmt.Sprintf("/proc/%d/fd/%d", call.Thread, call.Args[0])
			if call.Number == syscall.SYS_PWRITE64 {
				d.write(link, int(call.Args[3]), int(call.Args[2]))
				return 0
			}
			return d.fsync(link)
		},
	}
}

// misbehave makes each fsync from now on take long enough for an early answer to overtake it, and makes some fail.
// Calls of fails never overlap.
func (d *syncedDisk) misbehave(fails func(path string) bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.slow, d.fails = true, fails
}

// afterPowerCut returns the same image until the next fsync ends.
func (d *syncedDisk) afterPowerCut() *diskImage {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.image
}

func (d *syncedDisk) write(link string, offset, length int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if node := d.inodeAt(link); node != nil {
		for page := offset / cachePage; page*cachePage < offset+length; page++ {
			delete(node.lost, page)
		}
	}
}

func (d *syncedDisk) fsync(link string) syscall.Errno {
	d.mu.Lock()
	defer d.mu.Unlock()
	node := d.inodeAt(link)
	if node == nil {
		return 0
	}
	d.begun++
	path, _ := os.Readlink(link)
	number, state, lost, failing := d.begun, d.read(node, link), maps.Clone(node.lost), d.fails != nil && d.fails(path)
	if failing {
		for page := 0; page*cachePage < len(state.data); page++ {
			if !bytes.Equal(pageOf(state.data, page), pageOf(node.saved.data, page)) {
				node.lost[page] = true
			}
		}
	}
	if d.slow {
		d.mu.Unlock()
		time.Sleep(10*time.Millisecond + rand.N(10*time.Millisecond))
		d.mu.Lock()
	}
	if failing {
		return syscall.EIO
	}
	if number > node.savedBy {
		for page := range lost {
			clear(pageOf(state.data, page))
			copy(pageOf(state.data, page), pageOf(node.saved.data, page))
		}
		node.saved, node.savedBy = state, number
		d.image = &diskImage{files: map[string][]byte{}}
		d.image.add(".", d.root)
	}
	return 0
}

func pageOf(data []byte, page int) []byte {
	return data[min(page*cachePage, len(data)):min((page+1)*cachePage, len(data))]
}

// inodeAt returns nil for a file that has gone, as all of a killed process's have.
func (d *syncedDisk) inodeAt(path string) *inode {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	info, _ := file.Stat()
	number := info.Sys().(*syscall.Stat_t).Ino
	if d.inodes[number] == nil {
		d.inodes[number] = &inode{file: file, isFolder: info.IsDir(), lost: map[int]bool{}}
	} else {
		file.Close()
	}
	return d.inodes[number]
}

// read returns an inode as the running system shows it.
func (d *syncedDisk) read(node *inode, path string) inodeState {
	if !node.isFolder {
		data, _ := io.ReadAll(io.NewSectionReader(node.file, 0, math.MaxInt64))
		return inodeState{data: data}
	}
	names := map[string]*inode{}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if child := d.inodeAt(filepath.Join(path, entry.Name())); child != nil {
			names[entry.Name()] = child
		}
	}
	return inodeState{names: names}
}

func (i *diskImage) add(path string, node *inode) {
	if !node.isFolder {
		i.files[path] = node.saved.data
		return
	}
	i.folders = append(i.folders, path)
	for name, child := range node.saved.names {
		i.add(filepath.Join(path, name), child)
	}
}

// restore writes the image to a new folder.
func (i *diskImage) restore(t *testing.T) (folder string) {
	folder = t.TempDir()
	for _, path := range i.folders {
		must(t, os.MkdirAll(filepath.Join(folder, path), 0o700))
	}
	for path, data := range i.files {
		must(t, os.WriteFile(filepath.Join(folder, path), data, 0o600))
	}
	return folder
}
