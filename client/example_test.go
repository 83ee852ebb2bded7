package client_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/spillway/spillway/client"
	"github.com/spillway/spillway/jobs/formats"
)

func Example() {
	service := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { // stands in for spillway serve
		fmt.Fprint(w, `{"items": [{"id": "7", "name": "stars", "state": "running", "tasks": {"total": 201, "done": 80}}]}`)
	}))
	c, err := client.New(service.URL, "spw_SECRET."+client.Pin(service.Certificate()))
	if err != nil {
		log.Fatal(err)
	}
	for job, err := range client.Each("", func(p client.Paging) (client.Page[client.Job], error) {
		return c.Jobs(context.Background(), client.JobQuery{Paging: p, State: client.JobRunning})
	}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s: %d of %d\n", job.Name, job.Tasks.Done, job.Tasks.Total)
	}
	service.Close()
	// Output: stars: 80 of 201
}

func ExampleClient_Submit() {
	ctx := context.Background()
	c, err := client.FromEnvironment("")
	if err != nil {
		log.Fatal(err)
	}
	work, err := formats.Read("job.yaml", "")
	if err != nil {
		log.Fatal(err)
	}
	job, err := c.Submit(ctx, work, client.SubmitOptions{})
	if err == nil {
		job, err = c.Wait(ctx, job.ID, nil)
	}
	if err == nil && job.State == client.JobDone {
		_, err = c.Fetch(ctx, job.ID, "results", client.FetchOptions{})
	}
	fmt.Println(job.State, job.Why, err)
}
