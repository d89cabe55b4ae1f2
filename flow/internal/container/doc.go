// Package container gets images, and makes the command lines that run a command in one.
//
// A runtime is the program that runs containers: Docker, Podman, Apptainer or Singularity. A [Host] is one machine's
// runtime, with the images that one run has asked it for. A [Spec] is what a job says of its container, and a [Command]
// adds all that is known only on the machine that runs the job.
//
// The package does not start the command itself. [Image.Wrap] returns a [Process] for the caller to run like any other.
package container
