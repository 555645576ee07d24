import { QueryClient, type UseQueryOptions, useMutation, useQuery } from '@tanstack/react-query';
import { type ApiInput, type ApiOutput, callApi, type RouteKey } from './client.ts';

// The browser's own online state says nothing about a server on loopback.
export const queryClient = new QueryClient({
  defaultOptions: {
    queries: { retry: false, staleTime: 2000, gcTime: 60_000, networkMode: 'always' },
    mutations: { networkMode: 'always' },
  },
});

type QueryOptions<Key extends RouteKey> = Omit<UseQueryOptions<ApiOutput<Key>>, 'queryKey' | 'queryFn'>;

/** Refetches whenever the run `input.id` changes or, without an `id`, any run. `staleTime: 'static'` opts out. */
export const useApiQuery = <Key extends RouteKey>(key: Key, input: ApiInput<Key>, options?: QueryOptions<Key>) =>
  useQuery({ queryKey: [key, input], queryFn: () => callApi(key, input), ...options });

export const useApiMutation = <Key extends RouteKey>(key: Key) =>
  useMutation({
    mutationFn: (input: ApiInput<Key>) => callApi(key, input),
    // It stays pending until the page shows its effect, so that its button cannot be used twice.
    onSettled: () => queryClient.invalidateQueries(),
  });
