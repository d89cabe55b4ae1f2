package flow

// A Container says in which container an app runs.
type Container struct {
	Image   string
	Mounts  map[string]string // absolute paths in the container, by names in the app's folder
	Network bool
}
