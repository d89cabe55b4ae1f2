package executor

import (
	"cmp"
	"io/fs"
	"os"
	"unsafe"

	"golang.org/x/sys/windows"
)

// fileBasicInfo is FILE_BASIC_INFO, the only source of a file's change time.
type fileBasicInfo struct {
	_, _, modified, changed windows.Filetime
	_                       uint64 // attributes, and padding
}

func readStamp(path string) (Stamp, error) {
	f, err := os.Open(path)
	if err != nil {
		return Stamp{}, err
	}
	defer func() { _ = f.Close() }()
	var info windows.ByHandleFileInformation
	var basic fileBasicInfo
	handle := windows.Handle(f.Fd())
	if err := cmp.Or(windows.GetFileInformationByHandle(handle, &info),
		windows.GetFileInformationByHandleEx(handle, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic)))); err != nil {
		return Stamp{}, &fs.PathError{Op: "stat", Path: path, Err: err}
	}
	changed := cmp.Or(basic.changed, basic.modified) // FAT keeps no change time
	return Stamp{
		Size:     int64(info.FileSizeHigh)<<32 | int64(info.FileSizeLow),
		Modified: basic.modified.Nanoseconds(),
		Changed:  changed.Nanoseconds(),
		Inode:    uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow),
	}, nil
}
